"""From "it differs" to the cause: findings, their smallest cases, and a model's wrong layer."""
