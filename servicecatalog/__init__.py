"""The path from which scripts written for CloudBolt import these models."""
