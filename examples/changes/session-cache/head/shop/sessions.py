"""Sessions live in a store that every replica of the service shares."""

import secrets

_cache = {}


def log_in(store, user):
    token = secrets.token_hex(16)
    store[token] = user
    return token


def user_for(store, token):
    if token not in _cache:
        _cache[token] = store.get(token)
    return _cache[token]


def log_out(store, token):
    store.pop(token, None)
    _cache.pop(token, None)
