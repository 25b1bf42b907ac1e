"""What a release can tell the operator: by flags, variables and mounted files."""

import argparse
import os
from functools import cache
from pathlib import Path


@cache
def flags():
    parser = argparse.ArgumentParser()
    parser.add_argument("version")
    parser.add_argument("namespace")
    parser.add_argument("--tag", help="for Widgets with spec.tagFlag")
    parser.add_argument("--certificates", help="serve the webhooks, with the pair in this folder")
    parser.add_argument("--own-certificate", action="store_true", help="and issue that pair")
    parser.add_argument("--default-tag", help="the webhook's, for Widgets with spec.defaulted")
    parser.add_argument("--read-v2", action="store_true", help="needs the conversion webhook")
    return parser.parse_args()


def file(name):
    return Path(os.environ.get("FILES", "/"), name.lstrip("/"))


def tag(spec):
    """The image tag, from wherever this Widget says. None leaves it to the version."""
    if spec.get("tagFlag"):
        return flags().tag
    if variable := spec.get("tagVariable"):
        return os.environ.get(variable)
    if name := spec.get("tagFile"):
        return file(name).read_text()
    return spec.get("tag")
