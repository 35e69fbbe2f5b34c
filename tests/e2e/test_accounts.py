"""Which Unix account a job runs as."""

import os
import pwd
import shlex
from pathlib import Path

from harness import in_namespace, needs_root, resource


@needs_root
def test_a_job_runs_as_its_users_account_with_that_accounts_groups(bare):
    groups = bare.root / "group"
    groups.write_text(Path("/etc/group").read_text() + "researchers:x:54321:daemon\n")
    bare.start_agent(
        "n1", prefix=in_namespace("--mount", f"mount --bind {shlex.quote(str(groups))} /etc/group")
    )
    ada = bare.add_user("ada", account="daemon", default="editor")
    script = "echo $USER; id -u; id -ru; id -G; grep CapEff /proc/self/status"
    output = bare.weir("run", "--directory", "/", "--", "sh", "-c", script, env=ada).stdout

    daemon = pwd.getpwnam("daemon")
    user, uid, real_uid, gids, capabilities = output.splitlines()
    assert (user, int(uid), int(real_uid)) == ("daemon", daemon.pw_uid, daemon.pw_uid)
    assert set(map(int, gids.split())) == {54321, *os.getgrouplist("daemon", daemon.pw_gid)}
    assert int(capabilities.split()[1], 16) == 0


@needs_root
def test_a_job_enters_its_directory_without_roots_rights(cluster):
    cluster.work.chmod(0o700)
    ada = cluster.add_user("ada", account="nobody", default="editor")
    assert "permission denied" in cluster.weir("run", "--", "true", env=ada, code=1).stderr


def test_a_user_without_an_account_cannot_submit(cluster):
    ada = cluster.add_user("ada", account="", default="editor")
    assert "unixAccount" in cluster.refusal("submit", "--", "true", env=ada)


def test_a_job_fails_on_a_node_that_lacks_its_account(cluster):
    ada = cluster.add_user("ada", account="no-such-account", default="editor")
    assert "no-such-account" in cluster.weir("run", "--", "touch", "ran", env=ada, code=1).stderr
    assert not (cluster.work / "ran").exists()


def test_a_users_numbers_are_those_of_the_account_on_the_server_unless_they_are_given(bare):
    def numbers(user):
        spec = bare.json("get", "user", user)["spec"]
        return spec.get("uid"), spec.get("gid")

    daemon = pwd.getpwnam("daemon")
    bare.apply(
        resource("User", "ada", unixAccount="daemon"),
        resource("User", "grace", unixAccount="daemon", uid=4242),
        resource("User", "alan", unixAccount="no-such-account"),
    )
    assert numbers("admin") == (os.geteuid(), pwd.getpwuid(os.geteuid()).pw_gid)
    assert numbers("ada") == (daemon.pw_uid, daemon.pw_gid)
    assert numbers("grace") == (4242, daemon.pw_gid)
    assert numbers("alan") == (None, None)
