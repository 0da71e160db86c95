def page_count(total, size):
    full, rest = divmod(total, size)
    return full + 1 if rest else full


def pages(items, size):
    return [items[n * size : (n + 1) * size] for n in range(page_count(len(items), size))]
