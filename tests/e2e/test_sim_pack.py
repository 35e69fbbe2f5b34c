import json

import pytest

NODES = """\
sn,cpu_milli,memory_mib,gpu,model
small,8000,32768,1,T4
large,32000,131072,3,G2
"""
PODS = """\
name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec
pair,8000,1024,2,1000,
half,1000,1024,1,500,T4|P100
whole,1000,1024,1,1000,G2
too-late,1000,1024,1,500,G2
no-gpu,20000,1024,0,0,
"""
PACK = ("sim", "pack", "--nodes", "nodes.csv", "--pods", "pods.csv")


@pytest.fixture
def lists(machine):
    (machine.work / "nodes.csv").write_text(NODES)
    (machine.work / "pods.csv").write_text(PODS)
    return machine


@pytest.mark.parametrize("fitting", ["tight", "best", "worst", "fgd"])
def test_placements_have_a_row_for_each_pod(lists, fitting):
    lists.weir(*PACK, "--fitting", fitting, "--placements", "out.csv")
    rows = (lists.work / "out.csv").read_text().splitlines()
    assert rows == ["pod,node,gpus", "0,1,0|1", "1,0,0", "2,1,2", "3,,", "4,1,"]


def test_the_summary_comes_in_every_format(lists):
    assert json.loads(lists.weir(*PACK, "-o", "json").stdout) == {
        "fitting": "tight",
        "nodes": 2,
        "gpus": 4,
        "pods": 5,
        "placed": 4,
        "dropped": 1,
        "arrivedPercent": 100,
        "allocatedPercent": 87.5,
        "allocatedAt100Percent": 87.5,
    }
    assert lists.weir(*PACK).stdout.split()[-3:] == ["100.00%", "87.50%", "87.50%"]
    assert lists.weir(*PACK, "-o", "csv").stdout.splitlines()[1] == "tight,2,4,5,4,1,100,87.5,87.5"
    assert "allocatedPercent: 87.5\n" in lists.weir(*PACK, "-o", "yaml").stdout


def test_a_spreadsheets_export_reads_the_same(lists):
    expected = lists.weir(*PACK).stdout
    export = "Pods of last week\n\n" + PODS.replace(",", ";").replace("cpu_milli", "CPU Milli")
    (lists.work / "pods.csv").write_text(export, encoding="utf-16", newline="\r\n")
    assert lists.weir(*PACK).stdout == expected


def test_a_bad_cell_is_named_and_nothing_is_written(lists):
    (lists.work / "pods.csv").write_text(PODS.replace("20000", "lots"))
    assert 'pods.csv, row 6: cpu_milli "lots"' in lists.refusal(*PACK, "--placements", "out.csv")
    assert not (lists.work / "out.csv").exists()


def test_wrong_usage(lists):
    assert "fgd" in lists.refusal(*PACK, "--fitting", "snug", code=2)
    assert "the same file" in lists.refusal(*PACK, "--placements", "./pods.csv", code=2)
    assert (lists.work / "pods.csv").read_text() == PODS
