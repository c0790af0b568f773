package event

func init() { register(FileChange{}) }

// FileChange says that a file in a folder of the plan's `diff` was not the same after the steps as before them.
type FileChange struct {
	Path    string `json:"path"` // as a plan writes it, such as ~/work/x
	Change  string `json:"change" enum:"added,changed,removed"`
	Added   int    `json:"added"` // lines
	Removed int    `json:"removed"`
	// Omitted says why the patch lacks the change. Its lines are then not counted.
	Omitted string `json:"omitted" enum:",binary,special,carried,limit,unreadable"`
}

// Type implements Body.
func (FileChange) Type() string { return "file.change" }
