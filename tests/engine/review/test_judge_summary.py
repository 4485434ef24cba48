from tests.samples import pair


def test_each_grade_is_shown_for_the_pane_that_its_answer_is_in(project):
    grades = {"ant": 3, "bee": 9}
    project.load([pair(n) for n in range(8)])
    for model, grade in grades.items():
        rows = [
            {"instruction": f"Question {n}?", "output": f"{model} says {n}", "grade": grade}
            for n in range(8)
        ]
        project.load([{**row, "model": model, "judge": "owl"} for row in rows])

    review = project.review()
    first_sides = set()
    while review.item:
        item = review.accept()
        first_sides.add(item.first)
        assert item.judge_summary.reasoning.split("\n\n") == [
            f"‹1› is graded {grades[item.pair.a.model]}.",
            f"‹2› is graded {grades[item.pair.b.model]}.",
        ]
    assert first_sides == {"a", "b"}
