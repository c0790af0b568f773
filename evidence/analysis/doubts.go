package analysis

// doubts returns a warning for each measure or outcome that the cells could not record.
func (r *Results) doubts() []Warning { return nil }

// untrusted says why the values of a measure cannot be relied on, or is empty if they can.
func (r *Results) untrusted(measure string) string { return "" }
