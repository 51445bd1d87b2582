package kernel

func vectorSets() []*Set { return nil }
