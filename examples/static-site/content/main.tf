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

resource "terraform_data" "directory" {
  input = { DIRECTORY = "/tmp/terrashelf-site-${var.site_id}" }

  provisioner "local-exec" {
    command     = "mkdir \"$DIRECTORY\""
    environment = self.input
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "rmdir \"$DIRECTORY\" || [ ! -e \"$DIRECTORY\" ]"
    environment = self.input
  }
}

resource "terraform_data" "page" {
  # A provisioner runs only on creation, so a new text replaces the page.
  triggers_replace = local.escaped

  input = {
    FILE = "${terraform_data.directory.output.DIRECTORY}/index.html"
    PAGE = format("<!DOCTYPE html><meta charset=utf-8><h1>%s</h1><p>%s</p>\n", local.escaped...)
  }

  # Values reach the shell as environment variables, so an orderer's text stays text.
  provisioner "local-exec" {
    command     = "printf %s \"$PAGE\" > \"$FILE\""
    environment = self.input
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "rm -f \"$FILE\""
    environment = self.input
  }
}

output "directory" {
  value = terraform_data.directory.output.DIRECTORY
}

output "url" {
  value = "file://${terraform_data.page.output.FILE}"
}
