"""Small changes to a small cluster, each with its right answer.

The tests of each rule run them, and so does the test that hiding a kind never helps.
"""

from tests.support.changes import admission, config, data, rights, schemas, traffic, workloads

ALL = {
    f"{topic.__name__.rpartition('.')[2]}: {name}": change
    for topic in (traffic, data, rights, schemas, workloads, admission, config)
    for name, change in topic.CHANGES.items()
}
