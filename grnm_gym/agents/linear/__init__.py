"""The linear learners: tile coding, traces and the rules of temporal-difference learning."""
