variable "site_id" {
  type = string
}

resource "terraform_data" "release" {
  input = {
    DIRECTORY = "/tmp/terrashelf-site-${var.site_id}"
  }

  provisioner "local-exec" {
    command     = "cd \"$DIRECTORY\" && tar -czvf release.tar.gz index.html"
    environment = self.input
  }

  provisioner "local-exec" {
    when        = destroy
    command     = "rm -f \"$DIRECTORY/release.tar.gz\""
    environment = self.input
  }
}

output "archive" {
  value = "${terraform_data.release.output.DIRECTORY}/release.tar.gz"
}
