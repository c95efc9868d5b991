"""One EC2 instance on moto, with the real AWS provider."""

import logging
from collections.abc import Iterator
from functools import partial

import boto3
from moto.server import ThreadedMotoServer

from benchmarks.bench import BY_HAND, Bench, Result, against_hand, time_order
from benchmarks.by_hand import by_hand
from tests.servers import HOST

SOURCE = """
variable "ami" { type = string }
resource "aws_instance" "it" {
  ami           = var.ami
  instance_type = "t3.micro"
}
"""
REGION, KEY = "us-east-1", "testing"


def measure(bench: Bench) -> Iterator[Result]:
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    moto = ThreadedMotoServer(HOST, 0, verbose=False)
    moto.start()
    try:
        url = f"http://{HOST}:{moto.get_host_and_port()[1]}"
        ec2 = boto3.Session(KEY, KEY).client("ec2", REGION, endpoint_url=url)
        variables = {
            "TF_VAR_ami": ec2.describe_images(Owners=["amazon"])["Images"][0]["ImageId"],
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": KEY,
            "AWS_REGION": REGION,
            "AWS_ENDPOINT_URL": url,
        }
        turns = {BY_HAND: partial(by_hand, SOURCE, variables=variables)}
        for kind, site in bench.sites.items():
            site.publish({"aws": (SOURCE, {"local_variable_map": variables})})
            turns[kind] = partial(time_order, site, "aws")
        # Publishing has read the provider, and moto has its images, so no round is needed to warm up.
        yield from against_hand("An order of one AWS instance on moto", bench.medians(turns, 1, 0), 1.0)
    finally:
        moto.stop()
