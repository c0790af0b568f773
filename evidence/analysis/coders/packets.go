// Package coders lets people code a campaign's runs blind, and measures how well they agree with the plan and with one
// another.
package coders

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"termarium/clients/yamlfile"
	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/analysis/sheet"
	"termarium/evidence/secrets"
	"termarium/plans"
)

// Names in the folder that Write fills.
const (
	KeyFile   = "key.json"
	CodersDir = "coders" // all that a coder gets
	SheetFile = "sheet.csv"

	instructionsFile = "instructions.txt"
	packetsDir       = "packets"
	idColumn         = "id"
	notesColumn      = "notes"
)

// key ties packets to runs and to the plan's own coding.
type key struct {
	Study    string     `json:"study"`
	Lock     string     `json:"lock"`
	Measures []question `json:"measures"`
	Packets  []packet   `json:"packets"`
}

type question struct {
	Name   string   `json:"name"`
	Labels []string `json:"labels"`
}

type packet struct {
	ID       string            `json:"id"`
	Run      string            `json:"run"`
	Attempt  int               `json:"attempt"`
	Measures map[string]string `json:"measures"`
}

// Write writes a packet for each valid run, a sheet and the key into dest, which must be new or empty, and returns the
// number of packets. Without names it asks for every measure that lists its outcomes; a sample of 0 takes every run.
// The campaign's secrets are masked, so their variables must be set.
func Write(r *analysis.Results, dest string, names []string, sample int) (int, error) {
	k, err := newKey(r, names)
	if err != nil {
		return 0, yamlfile.Pos{File: r.Campaign.Dir}.Errorf("%v", err)
	}
	if sample > 0 {
		k.Packets = k.Packets[:min(sample, len(k.Packets))]
	}
	if err := CheckDest(r.Campaign.Dir, dest); err != nil {
		return 0, err
	}
	policy, err := secrets.Of(r.Campaign)
	if err == nil {
		err = policy.Complete()
	}
	if err != nil {
		return 0, err
	}
	if err := os.MkdirAll(filepath.Join(dest, CodersDir, packetsDir), 0o777); err != nil {
		return 0, err
	}
	save := func(data []byte, name ...string) {
		if err == nil {
			err = os.WriteFile(filepath.Join(dest, filepath.Join(name...)), []byte(policy.Masker.String(string(data))), 0o666)
		}
	}
	for _, p := range k.Packets {
		text, err := packetText(r.Campaign, p, policy.Masker)
		if err != nil {
			return 0, err
		}
		save(text, CodersDir, packetsDir, p.ID+".txt")
	}
	save(instructions(r, k), CodersDir, instructionsFile)
	save(k.blankSheet(), CodersDir, SheetFile)
	data, _ := json.MarshalIndent(k, "", "  ") // of strings and numbers
	save(append(data, '\n'), KeyFile)
	return len(k.Packets), err
}

// CheckDest refuses a folder for packets or trajectories that is not empty, or lies inside the campaign.
func CheckDest(campaign, dest string) error {
	if evidence.Inside(campaign, dest) {
		return yamlfile.Pos{File: dest}.Errorf("this is inside the campaign, which holds only evidence; choose a folder beside it")
	}
	if entries, _ := os.ReadDir(dest); len(entries) > 0 {
		return yamlfile.Pos{File: dest}.Errorf("the folder is not empty, and may hold work that would be lost; choose a new one")
	}
	return nil
}

func newKey(r *analysis.Results, names []string) (*key, error) {
	k := &key{Study: r.Plan.Name, Lock: r.Campaign.Lock().Lock}
	var codable []string
	for _, m := range r.Measures {
		if len(m.Definition.Outcomes) == 0 {
			continue
		}
		codable = append(codable, m.Name)
		if names == nil || slices.Contains(names, m.Name) {
			k.Measures = append(k.Measures, newQuestion(m))
		}
	}
	for _, name := range names {
		if !slices.Contains(codable, name) {
			return nil, yamlfile.Unknown("measure with outcomes", name, codable)
		}
	}
	for _, run := range r.Runs {
		if run.Status == evidence.Valid {
			k.Packets = append(k.Packets, packet{PacketID(r.Campaign, run.ID), run.ID, run.Attempt, run.Measures})
		}
	}
	slices.SortFunc(k.Packets, func(a, b packet) int { return strings.Compare(a.ID, b.ID) })
	if len(k.Measures) == 0 || len(k.Packets) == 0 {
		return nil, fmt.Errorf("nothing to code: there are %d valid runs and %d measures with outcomes", len(k.Packets), len(k.Measures))
	}
	return k, nil
}

func newQuestion(m analysis.Measure) question {
	special := []string{plans.NotReached, plans.Uncoded}
	listed := slices.DeleteFunc(slices.Clone(m.Outcomes), func(o string) bool { return slices.Contains(special, o) })
	return question{m.Name, append(listed, special...)}
}

// column returns the heading of a measure's column, which must differ from the sheet's own.
func column(measure string) string {
	if folded := sheet.Fold(measure); folded == idColumn || folded == notesColumn {
		return "measure " + measure
	}
	return measure
}

// PacketID names a run's packet after the seal of the attempt that counts. So the ids fall in no planned order, and a sheet fits no other
// campaign's key. They are letters only, which no spreadsheet reads as a date or a number.
func PacketID(c *evidence.Campaign, run string) string {
	const letters = "BCDFGHJKLMNPQRSTVWXZ"
	sum := sha256.Sum256([]byte("packet " + c.Runs[run].Shown().Seal))
	id := []byte("P")
	for _, b := range sum[:10] {
		id = append(id, letters[int(b)%len(letters)])
	}
	return string(id)
}

func (k *key) columns() []string {
	columns := []string{idColumn}
	for _, q := range k.Measures {
		columns = append(columns, column(q.Name))
	}
	return columns
}

func (k *key) blankSheet() []byte {
	rows := [][]string{append(k.columns(), notesColumn)}
	for _, p := range k.Packets {
		rows = append(rows, append([]string{p.ID}, make([]string, len(k.Measures)+1)...))
	}
	out := bytes.NewBufferString("\ufeff") // without which Excel misreads UTF-8
	_ = sheet.Write(out, rows)             // to memory
	return out.Bytes()
}
