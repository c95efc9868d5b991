variable "site_id" {
  type = string
}

variable "title" {
  type = string
}

variable "text" {
  type    = string
  default = "Built by Terrashelf."
}

locals {
  escaped = [for part in [var.title, var.text] : replace(replace(part, "&", "&amp;"), "<", "&lt;")]
}

resource "terraform_data" "page" {
  input = {
    DIRECTORY = "/tmp/terrashelf-site-${var.site_id}"
    PAGE      = format("<!DOCTYPE html><meta charset=utf-8><h1>%s</h1><p>%s</p>\n", local.escaped...)
  }

  # Values reach the shell as environment variables, so an orderer's text stays text.
  provisioner "local-exec" {
    command     = "mkdir \"$DIRECTORY\" && printf %s \"$PAGE\" > \"$DIRECTORY/index.html\""
    environment = self.input
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "rm -f \"$DIRECTORY/index.html\" && rmdir \"$DIRECTORY\" || [ ! -e \"$DIRECTORY\" ]"
    environment = self.input
  }
}

output "url" {
  value = "file://${terraform_data.page.output.DIRECTORY}/index.html"
}
