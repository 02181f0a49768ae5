from foldin.core.plurals import describe_counts


def test_only_one_of_something_is_singular():
    assert describe_counts(1, 1, 1) == "1 record of 1 user and 1 item"
    assert describe_counts(1_001, 0, 2) == "1,001 records of 0 users and 2 items"
