"""Each vendor's code is in one place, and is found by name."""

import re

from kubectl_rollsafe.operators import known
from kubectl_rollsafe.operators.profiles import catalog
from tests.support import cli

PACKAGE = cli.ROOT / "kubectl_rollsafe"
VENDORS = re.compile(
    r"argo|flux|kruise|banzai|cloudnative|cnpg|\beck\b|elastic|instanceset|kafka|koperator|kubeblocks"
    r"|kustomize|openstack|prometheus|rabbitmq|reloader|stakater|strimzi|vector|wave\.pusher"
    r"|(?-i:\w Wave\b)|ydb|zalando",
    re.IGNORECASE,
)


def test_shared_code_names_no_vendor():
    named = {}
    for source in PACKAGE.rglob("*.py"):
        name = source.relative_to(PACKAGE).as_posix()
        code = re.sub(r'(?s)Examples:.*?"""', "", source.read_text())
        if not name.startswith("operators/known/"):
            named[name] = VENDORS.findall(code)
    assert {name: words for name, words in named.items() if words} == {}


def test_only_a_vendors_rollout_name_has_a_rule():
    profile = catalog.builtin()["kubeblocks"]
    names = [profile.behaviour({"kind": kind}).rollout for kind in ("InstanceSet", "Pod", "Job")]
    assert names == ["instanceset", "unmodelled", "kubernetes"]
    assert [callable(known.rollout_rule(name)) for name in names] == [True, False, False]
