variable "site_id" {
  type = string
}

variable "released_by" {
  type = string
}

resource "terraform_data" "release" {
  input = {
    FILE   = "/tmp/terrashelf-site-${var.site_id}/release.json"
    RECORD = jsonencode({ site = var.site_id, released_by = var.released_by })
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
