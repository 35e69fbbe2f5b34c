"""Which agents get in."""

import shutil
import signal

from harness import rented_pool, resource, wait_until


def refusal(cluster, name, *flags, **options):
    agent = cluster.spawn_agent(name, *flags, **options)
    assert agent.exit_code() == 1
    return agent.output()


def test_a_join_token_opens_only_its_own_group(bare):
    bare.apply(resource("NodeGroup", "lab", provider="static"))
    assert "for the group default" in refusal(bare, "n1", "--group", "lab")
    assert bare.items("nodes") == []
    bare.start_agent("n1", "--group", "lab", token=bare.join_token("lab"))
    assert bare.status("node", "n1")["nodeGroup"] == "lab"


def test_a_users_key_or_an_expired_token_does_not_join(bare):
    assert "weir join-token create" in refusal(bare, "n1", token=bare.state / "admin.token")
    expired = bare.join_token("default", "--expires", "1ms")
    clock = {"WEIR_TOKEN": bare.weir("key", "create", "--expires", "1ms").stdout.strip()}
    wait_until(lambda: bare.http("GET", "status", env=clock).status == 401)
    assert "no valid join token" in refusal(bare, "n1", token=expired)


def test_revoking_a_token_keeps_new_nodes_out_and_joined_ones_in(bare):
    token = bare.join_token("default")
    assert bare.start_agent("n1", token=token).end(signal.SIGTERM) == 0
    bare.weir("join-token", "revoke", token.stem)
    assert "no valid join token" in refusal(bare, "n2", token=token)
    bare.start_agent("n1", token=token)


def test_deleting_a_node_revokes_its_credential(bare):
    token = bare.join_token("default")
    bare.start_agent("n1", token=token).end()
    token.unlink()
    bare.weir("delete", "node", "n1")
    assert "does not know this node" in refusal(bare, "n1", token=token)


def test_a_join_token_cannot_take_a_live_nodes_name(cluster):
    assert "a node called n1 already" in refusal(cluster, "n1", directory="other", gpus="t4:1")
    cluster.weir("run", "--gpus", "8", "--", "true")


def test_a_copied_state_directory_cannot_displace_its_original(cluster):
    shutil.copytree(cluster.root / "n1", cluster.root / "copy")
    gate = cluster.gate()
    job = cluster.start_job(gate.wait)
    cluster.spawn_agent("n1", directory="copy").await_output("was its state directory copied?")
    gate.open()
    cluster.weir("wait", job)


def test_a_nodes_credential_is_for_that_node_alone(bare):
    bare.start_agent("n1").end()
    assert "belongs to the node n1" in refusal(bare, "n2", directory="n1")


def test_a_launch_token_works_once(bare):
    bare.apply(*rented_pool())
    bare.weir("run", "--pool", "elastic", "--", "true")
    [name] = bare.statuses("nodes")
    [token] = bare.state.glob("local/*/join.token")
    assert "has been used" in refusal(bare, name, "--group", "rented", token=token)
    assert "token of its own" in bare.refusal("join-token", "create", "rented")
