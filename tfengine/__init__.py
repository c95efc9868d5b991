"""Everything that touches Terraform or OpenTofu and their files. Free of Django."""
