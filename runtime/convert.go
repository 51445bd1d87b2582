package runtime

// each converts the elements of a list, and leaves nil as it is.
func each[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, x := range list {
		converted[i] = convert(x)
	}
	return converted
}
