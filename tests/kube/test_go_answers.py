"""Random cases with the Go libraries' answers. See tests/data/oracle/README.md."""

import gzip
import json
from pathlib import Path

import pytest

from kubectl_rollsafe.kube import objects
from tools.patchcheck import questions

RECORDED = Path(__file__).parents[1] / "data" / "oracle" / "answers.jsonl.gz"


@pytest.fixture(scope="module")
def cases():
    return [json.loads(line) for line in gzip.decompress(RECORDED.read_bytes()).splitlines()]


@pytest.mark.parametrize("operation", questions.OPERATIONS)
def test_the_answer_is_gos_and_the_arguments_are_untouched(cases, operation):
    selected = [case for case in cases if case["question"]["operation"] == operation]
    assert selected
    for case in selected:
        question = objects.clone(case["question"])
        ours = questions.reply(question)
        assert ours.get("answer") == case["go"].get("answer"), f"seed {question.get('seed')}"
        assert questions.agree(ours, case["go"]), f"seed {question.get('seed')}"
        assert question == case["question"]
