from shop.paging import pages


def test_items_are_split_into_pages():
    assert pages([1, 2, 3, 4], 2) == [[1, 2], [3, 4]]
