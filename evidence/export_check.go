package evidence

import (
	"context"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// check searches the files of the finished copy that are new or were masked, and verifies it all.
func (x *exporter) check(ctx context.Context) error {
	if err := x.checkNames(); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), mostExporters))
	walked := walkFiles(x.to, func(name string) error {
		if !x.clean[name] {
			group.Go(func() error { return x.checkClean(ctx, name) })
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	if walked != nil {
		return walked
	}
	if _, err := intact(x.to); err != nil {
		return fmt.Errorf("the copy does not verify, so nothing is exported: %w", err)
	}
	return nil
}

func (x *exporter) checkNames() error {
	check := func(name string) error {
		if masked := x.Masker.String(name); masked != name {
			return fmt.Errorf("the name of %s holds a secret, so nothing is exported: a name is sealed, and cannot be masked", masked)
		}
		return nil
	}
	for _, left := range x.done.LeftOut {
		if err := check(left.Path); err != nil {
			return err
		}
	}
	return walkFiles(x.to, check)
}

func (x *exporter) checkClean(ctx context.Context, name string) error {
	finding, err := x.scan(ctx, x.to, name)
	switch {
	case err != nil || len(finding.Secrets) == 0:
		return err
	case name == journalFile:
		return fmt.Errorf("%s holds a secret, so nothing is exported: masking a line would break the chain of hashes", name)
	}
	return fmt.Errorf("%s still holds a secret after masking, so nothing is exported", name)
}
