// Package corpus freezes MCP traffic, and counts what is in it.
package corpus

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"termarium/evidence"
	"termarium/evidence/analysis"
	"termarium/evidence/event"
	"termarium/evidence/internal/input"
	"termarium/evidence/secrets"
	"termarium/evidence/traffic"
)

// Corpus is a set of traffic logs.
type Corpus struct {
	SHA256 string // of its SHA256SUMS; empty unless it is frozen
	Logs   []Log
	Notes  []string // what a reader must know of where the logs came from
}

// Log is one file of records.
type Log struct {
	File   string `json:"file"`   // in the frozen folder
	Origin string `json:"origin"` // the name of the tap's log, or the attempt's path in its campaign

	path    string
	secrets *secrets.Policy // of the campaign that it is from, if any
}

// Gather takes the logs of taps, campaigns and frozen corpora, in order. It checks the hashes of those that have any.
func Gather(sources ...string) (*Corpus, error) {
	c := &Corpus{}
	for _, source := range sources {
		info, err := os.Stat(source)
		switch {
		case err != nil:
			return nil, input.Bad(err)
		case info.Mode().IsRegular():
			c.Logs = append(c.Logs, Log{Origin: filepath.Base(source), path: source})
		case !info.IsDir():
			return nil, input.Errorf("%s is neither a file nor a folder", source)
		case Is(source):
			err = c.addFrozen(source)
		default:
			err = c.addCampaign(source)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(sources) > 1 {
		c.SHA256 = ""
	}
	return c, nil
}

// addCampaign takes the attempt that counts of each run, in the planned order.
func (c *Corpus) addCampaign(dir string) error {
	campaign, plan, err := analysis.Open(dir)
	if err != nil {
		return err
	}
	policy, err := secrets.Of(campaign)
	if err != nil {
		return err
	}
	left, scripted := 0, false
	for _, run := range plan.Runs() {
		number := campaign.Runs[run.ID].Counted
		if number == 0 {
			left++
			continue
		}
		attempt, err := campaign.Attempt(run.ID, number)
		if err != nil {
			return err
		}
		path, err := attempt.Path(traffic.FileName)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		scripted = scripted || attempt.Model == evidence.ModelScripted
		c.Logs = append(c.Logs, Log{Origin: evidence.AttemptPath(run.ID, number), path: path, secrets: policy})
	}
	if left > 0 {
		c.Notes = append(c.Notes, fmt.Sprintf("%d runs of %s have no valid attempt, and are left out", left, plan.Name))
	}
	if scripted {
		c.Notes = append(c.Notes, fmt.Sprintf("the calls of %s were chosen by a scripted model", plan.Name))
	}
	return nil
}

// Tally says how much was read.
type Tally struct {
	Connections int      `json:"connections"`
	Records     int      `json:"records"`
	Messages    int      `json:"messages"` // the records of what passed on the wire
	Gaps        []string `json:"gaps"`     // where the logs do not account for all the traffic

	Lists map[string]int `json:"-"` // how many whole lists of tools each server gave
}

// Replay passes on the events of each log in turn. Definitions are compared across the logs.
func (c *Corpus) Replay(take func(Log, event.Event)) (Tally, error) {
	tally := Tally{Gaps: []string{}}
	type start struct {
		connection string
		at         time.Time
	}
	starts := map[start]string{}
	var replay traffic.Replay
	for i, log := range c.Logs {
		var twice error
		open := 0
		replay.Emit = func(e event.Event) {
			switch body := e.Body.(type) {
			case event.MCPStart:
				tally.Connections, open = tally.Connections+1, open+1
			case event.MCPExit:
				open--
			case event.MCPLoss:
				tally.Gaps = append(tally.Gaps, log.Origin+": "+body.Reason)
			}
			take(log, e)
		}
		damaged, err := traffic.ScanFile(log.path, func(r traffic.Record) {
			if key := (start{r.Connection, r.Time}); r.Seq == 1 {
				if other, ok := starts[key]; ok {
					twice = fmt.Errorf("connection %s is already in %s, so it would count twice", r.Connection, other)
				}
				starts[key] = log.Origin
			}
			if tally.Records++; r.Direction != "" {
				tally.Messages++
			}
			r.Connection = fmt.Sprintf("%d/%s", i+1, r.Connection)
			replay.Take(r)
		})
		if err = errors.Join(err, twice); err != nil {
			return tally, input.Errorf("%s: %w", log.Origin, err)
		}
		replay.End()
		if len(damaged) > 0 {
			tally.Gaps = append(tally.Gaps, fmt.Sprintf("%s: %d lines are not records, the first being line %d", log.Origin, len(damaged), damaged[0]))
		}
		if open > 0 {
			tally.Gaps = append(tally.Gaps, fmt.Sprintf("%s: %d connections have no record of their end", log.Origin, open))
		}
	}
	tally.Lists = replay.Catalog.Lists()
	return tally, nil
}
