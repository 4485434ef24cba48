import pytest

from tests.engine.formats.examples import added, read_json_lines

COUNTS = {
    # For each sample: what one of its rows is to add.
    "formats/fastchat/question.jsonl": {"prompts": 2},
    "formats/fastchat/model_answer/phi-3.jsonl": {"answers": 2},
    "formats/fastchat/model_answer/phi-3-dpo.jsonl": {"answers": 2},
    "formats/fastchat/model_judgment/gpt-4_pair.jsonl": {"verdicts": 2},
    "formats/fastchat/model_judgment/gpt-4_single.jsonl": {"grades": 1},
    "formats/fastchat/other/gpt-4_pair_.jsonl": {"verdicts": 2},
    "formats/arena_hard/v0.1/question.jsonl": {"prompts": 1},
    "formats/arena_hard/v0.1/2024_schema/question.jsonl": {"prompts": 1},
    "formats/arena_hard/v2.0/question.jsonl": {"prompts": 1},
    "formats/arena_hard/v0.1/2024_schema/model_answer/gpt-4-0314.jsonl": {"answers": 1},
    "formats/arena_hard/v0.1/model_answer/gpt-4-0314.jsonl": {"answers": 1},
    "formats/arena_hard/v0.1/model_answer/gpt-4-0613.jsonl": {"answers": 1},
    "formats/arena_hard/v0.1/model_judgment/gpt-4o/gpt-4o-mini.jsonl": {"verdicts": 2},
    "formats/arena_hard/v2.0/model_judgment/gemini-2.5-flash/gemini-2.0-flash-lite-001.jsonl": {
        "verdicts": 2
    },
    "formats/arena_hard/arena_hard_battles.jsonl": {"verdicts": 1},
    "mt_bench/reference_answer/gpt-4.jsonl": {"answers": 2},
}


@pytest.mark.parametrize("name", COUNTS)
def test_each_sample_imports_with_the_counts_of_its_file_and_only_once(project, data, name):
    options = {"kind": "verdicts"} if "battles" in name else {}
    rows = len(read_json_lines(data / name))
    assert added(project.import_files(data / name, **options)) == {
        kind: rows * n for kind, n in COUNTS[name].items()
    }
    assert project.import_files(data / name, **options).number is None


def test_other_column_names_import_with_map(project, tmp_path, run):
    path = tmp_path / "t.csv"
    path.write_text("Frage,instruction,good,bad\nWhy?,ignore me,Because.,No.\n")
    assert "--map" in run("import", path, "--map", "good=output_a", code=1).output
    assert (
        "no column goood"
        in run("import", path, "--map", "goood=output_a", "--map", "bad=output_b", code=1).output
    )
    assert "names no column" in run("import", path, "--map", "good=best", code=1).output
    flags = (
        "--map frage=instruction --map good=output_a --map output_b=bad "
        "--set model_a=x --set model_b=y --set winner=x"
    )
    run("import", path, *flags.split(), "--as", "votes")
    assert [
        (row["instruction"], row["output_b"], row["winner"]) for row in project.exported("votes")
    ] == [("Why?", "No.", "model_a")]


def test_the_llama_judge_has_373_failures_and_ranks_below_gpt_4(project, data):
    assert project.import_files(data / "mt_bench").failed_pairs == 373
    gpt_4, llama = project.agreement().judges
    assert (gpt_4.name, project.leaderboard(judge=llama.name).failed_pairs) == ("gpt4_pair", 373)
    assert gpt_4.agreement.low > llama.agreement.high
