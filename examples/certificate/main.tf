terraform {
  required_providers {
    random = { source = "hashicorp/random", version = "~> 3.9" }
    tls    = { source = "hashicorp/tls", version = "~> 4.3" }
  }
}

variable "dns_name" {
  type = string
}

variable "valid_days" {
  type = number
}

variable "owner" {
  type = string
}

resource "tls_private_key" "this" {
  algorithm   = "ECDSA"
  ecdsa_curve = "P256"
}

resource "tls_self_signed_cert" "this" {
  private_key_pem       = tls_private_key.this.private_key_pem
  dns_names             = [var.dns_name]
  validity_period_hours = var.valid_days * 24
  allowed_uses          = ["digital_signature", "server_auth"]

  subject {
    common_name         = var.dns_name
    organizational_unit = var.owner
  }
}

resource "random_password" "this" {
  length = 24
}

output "certificate" {
  value = tls_self_signed_cert.this.cert_pem
}

output "expires" {
  value = tls_self_signed_cert.this.validity_end_time
}

output "private_key" {
  value     = tls_private_key.this.private_key_pem
  sensitive = true
}

output "password" {
  value     = random_password.this.result
  sensitive = true
}
