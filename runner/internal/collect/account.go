package collect

import (
	"termarium/evidence"
	"termarium/vm"
)

func sourceOf(file vm.FileResult) evidence.Source {
	return evidence.Source{Path: "/" + file.Path, State: string(file.Status), Size: file.Size, Modified: file.Modified, Detail: file.Detail}
}

// account enters all that a collection met in the record, and names what it left out.
func (c *Collector) account(collection vm.Collection) {
	for _, pattern := range collection.Patterns {
		if pattern.Files == 0 || pattern.Dropped > 0 {
			c.Record.Collected = append(c.Record.Collected, evidence.Source{Pattern: pattern.Pattern, State: string(pattern.Status), Detail: pattern.Detail})
		}
		if pattern.Status == vm.Truncated || pattern.Status == vm.Failed && pattern.Files == 0 {
			c.Miss(pattern.Pattern + ": " + pattern.Detail)
		}
	}
	for _, file := range collection.Files {
		source := sourceOf(file)
		if c.Carried.Covers(file.Path) {
			source.State = string(vm.Skipped)
			source.Detail = "carried to the next repetition"
		} else if file.Status == vm.Failed {
			c.Miss(source.Path + ": " + file.Detail)
		}
		c.Record.Collected = append(c.Record.Collected, source)
	}
}

// Miss names something that the attempt lacks, and that does not make it invalid.
func (c *Collector) Miss(what string) {
	c.Record.Missing = append(c.Record.Missing, what)
	c.Facts.Incomplete = append(c.Facts.Incomplete, what)
}
