# The credentials, the region and any endpoint come from the AWS-to-Terraform Variable Map.
terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

variable "name" {
  type = string
}

variable "ami" {
  type        = string
  description = "The ID of a machine image in the environment's region."
}

variable "instance_type" {
  type    = string
  default = "t3.micro"
}

variable "owner" {
  type = string
}

resource "aws_instance" "this" {
  ami           = var.ami
  instance_type = var.instance_type
  tags          = { Name = var.name, Owner = var.owner }
}

output "instance_id" {
  value = aws_instance.this.id
}

output "private_ip" {
  value = aws_instance.this.private_ip
}
