"""Tables with a row for each observed play or battle."""
