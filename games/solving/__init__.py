"""The parts of `solve`. Methods only propose strategies: a certificate decides what is proved."""
