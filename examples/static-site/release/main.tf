variable "directory" {
  type = string
}

variable "released_by" {
  type = string
}

resource "terraform_data" "release" {
  input = {
    FILE   = "${var.directory}/release.json"
    RECORD = jsonencode({ site = basename(var.directory), released_by = var.released_by })
  }

  provisioner "local-exec" {
    command     = "printf %s \"$RECORD\" > \"$FILE\""
    environment = self.input
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "rm -f \"$FILE\""
    environment = self.input
  }
}

output "record" {
  value = terraform_data.release.output.FILE
}
