from tests.samples import verdict


def test_pairs_that_are_imported_during_a_review_are_all_served(project):
    project.load([verdict(n) for n in range(10)])
    review = project.review(queue="all")
    for _ in range(9):
        review.accept()
    project.load([verdict(n) for n in range(10, 20)])
    while review.item:
        review.accept()
    assert review.voted == 20
