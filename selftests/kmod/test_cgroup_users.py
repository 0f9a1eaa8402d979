# SPDX-License-Identifier: GPL-2.0
"""With the want cgroup-user, a user may read the cgroups in which nobody else but root did I/O."""

import errno

import pytest
from identities import ALICE, BOB, become, become_container_root, in_child
from netlink import Family
from tasks import BLOCK, CGROUPS, moved, refusal

pytest_plugins = ["tasks"]
WANT = ["cgroup-user"]


def view_of(user, *groups, become=become):
    """For each of the cgroups its bytes or the errno, and those of them that a dump gives."""
    def ask():
        become(user)
        family = Family()
        assert refusal(family.do, "cgroup-get", cgroup_id=groups[0].id) == errno.EPERM
        dumped = {record["cgroup-id"] for record in family.dump("cgroup-get", want=WANT)}
        return [refusal(family.do, "cgroup-get", cgroup_id=group.id, want=WANT) or
                moved(family.do("cgroup-get", cgroup_id=group.id, want=WANT))
                for group in groups], [group for group in groups if group.id in dumped]

    answers, dumped = in_child(ask)
    return answers, {str(group.path.relative_to(CGROUPS)) for group in dumped}


@pytest.mark.smoke
def test_a_user_reads_a_subtree_until_another_does_io_there(family, worker, cgroup):
    groups = job, task, helper = cgroup("job"), cgroup("job/task"), cgroup("job/helper")
    for group, user, blocks in (helper, 0, 1), (task, ALICE, 2):
        process = worker(user=user)
        group.add(process)
        process.read(blocks)

    assert view_of(ALICE, *groups) == ([3 * BLOCK, 2 * BLOCK, errno.EPERM], {"job", "job/task"})
    assert view_of(BOB, *groups) == ([errno.EPERM] * 3, set())
    assert view_of(BOB, *groups, become=become_container_root) == ([errno.EPERM] * 3, set())
    assert family.do("cgroup-get", cgroup_id=job.id, want=WANT)["uid"] == ALICE
    assert "uid" not in family.do("cgroup-get", cgroup_id=job.id)

    intruder = worker(user=BOB)
    helper.add(intruder)
    intruder.read()
    assert view_of(ALICE, *groups) == ([errno.EPERM, 2 * BLOCK, errno.EPERM], {"job/task"})
    assert "uid" not in family.do("cgroup-get", cgroup_id=job.id, want=WANT)
