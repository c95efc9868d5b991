"""Terraform sources that several tests share. None needs a provider."""

# Appends to a file when created and when destroyed.
DIARY = """
variable "file" { type = string }
variable "word" { type = string }
resource "terraform_data" "entry" {
  input = { FILE = var.file, WORD = var.word }
  provisioner "local-exec" {
    command     = "echo create $WORD >> \\"$FILE\\""
    environment = self.input
  }
  provisioner "local-exec" {
    when        = destroy
    command     = "test ! -e \\"$FILE.blocked\\" && echo destroy $WORD >> \\"$FILE\\""
    environment = self.input
  }
}
"""

HALF_FAILS = """
resource "terraform_data" "a" { input = "built" }
resource "terraform_data" "b" {
  depends_on = [terraform_data.a]
  provisioner "local-exec" { command = "echo the disk caught fire; exit 1" }
}
"""

# `slow` makes the file "started", then waits for the file "go". `last` makes the file "last".
GATED = """
variable "gate" { type = string }
resource "terraform_data" "quick" { input = "quick" }
resource "terraform_data" "slow" {
  depends_on = [terraform_data.quick]
  provisioner "local-exec" {
    working_dir = var.gate
    command     = "echo $PPID >> started; for i in $(seq 2400); do test -e go && exit; sleep 0.05; done"
  }
}
resource "terraform_data" "last" {
  depends_on = [terraform_data.slow]
  provisioner "local-exec" {
    working_dir = var.gate
    command     = "touch last"
  }
}
"""


def diary_map(path, word):
    return {"TF_VAR_file": str(path), "TF_VAR_word": word}
