"""`review init`: the workflows, the policy and the ruleset."""
