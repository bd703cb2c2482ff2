"""The named tasks that the general modulators are validated and tested on."""
