"""Measurements of whole installations. They start real processes through the tests' helpers."""

import os

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()
