"""From evidence to sets: rules, tuners and saved rules."""
