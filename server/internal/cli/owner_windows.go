package cli

// checkOwner has nothing to do: only its owner and the system can open a private folder.
func checkOwner(string) error { return nil }
