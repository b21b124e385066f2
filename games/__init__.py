"""What is played: tensors, contexts, policy classes, the value V, files and the catalogue."""
