"""Everything that Demur sends to GitHub's GraphQL API, for what the REST API cannot do."""


def _of_pull(fields: str, more_variables: str = "") -> str:
    return (
        f"query($owner: String!, $name: String!, $number: Int!{more_variables}) {{"
        " repository(owner: $owner, name: $name) {"
        f" pullRequest(number: $number) {{ {fields} }} }} }}"
    )


def _list_of_pull(name: str, fields: str) -> str:
    page = f"pageInfo {{ hasNextPage endCursor }} nodes {{ {fields} }}"
    return _of_pull(f"{name}(first: 100, after: $after) {{ {page} }}", ", $after: String")


HEAD = _of_pull("headRefOid")
REVIEWS = _list_of_pull("reviews", "fullDatabaseId lastEditedAt")
THREADS = _list_of_pull(
    "reviewThreads", "id isResolved comments(first: 1) { nodes { id fullDatabaseId } }"
)
COMMIT_AUTHORS = (
    "query($owner: String!, $name: String!, $oid: GitObjectID!) {"
    " repository(owner: $owner, name: $name) { object(oid: $oid) {"
    " ... on Commit { authors(first: 100) { nodes { user { login } } } } } } }"
)
RESOLVE = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { thread { id } } }"
UNRESOLVE = "mutation($id: ID!) { unresolveReviewThread(input: {threadId: $id}) { thread { id } } }"
HIDE = (
    "mutation($id: ID!) {"
    " minimizeComment(input: {subjectId: $id, classifier: RESOLVED}) { clientMutationId } }"
)
SHOW = "mutation($id: ID!) { unminimizeComment(input: {subjectId: $id}) { clientMutationId } }"

ALL = (HEAD, REVIEWS, THREADS, COMMIT_AUTHORS, RESOLVE, UNRESOLVE, HIDE, SHOW)
