package runner

import (
	"fmt"
	"slices"
	"strings"

	"termarium/clients"
	"termarium/clients/yamlfile"
	"termarium/plans"
	"termarium/runner/internal/stage"
)

// What Linux passes to a program, with its usual 4 KiB pages and 8 MiB stack.
const (
	maxArgument = 128<<10 - 1 // one argument, or one variable with its name
	// Of the 2 MiB for all of them, some is left for the variables that the rig adds.
	maxArguments = 2<<20 - 16<<10
	// Each also takes a pointer and a final NUL.
	argumentOverhead = 9
	// maxInput is the longest prompt on standard input, as for one that is typed.
	maxInput = 1 << 20
)

// checkArguments refuses a cell with a command that Linux would not start.
func checkArguments(plan *plans.Plan, spec *plans.Spec, profile *clients.Profile) error {
	var errs yamlfile.Errors
	file := yamlfile.Pos{File: plan.Path}
	errs.Add(file, checkArgument("the command in `notify`", plan.Notify))
	for _, command := range plan.Machine.Setup {
		errs.Add(file, checkArgument("a command in the machine's `setup`", command))
	}
	var env []string
	for _, e := range spec.Env {
		variable := e.Key + "=" + e.Value
		if len(variable) > maxArgument {
			errs.Add(e.Pos, checkArgument("the variable "+e.Key, variable))
			continue
		}
		env = append(env, variable)
	}
	for _, e := range spec.Servers {
		errs.Add(e.Pos, checkCommand("an argument of this server", slices.Concat(e.Value.Through, e.Value.Command), nil))
	}
	for step := range spec.AllSteps() {
		switch {
		case step.Run != nil:
			errs.Add(step.Pos, checkCommand("the command", []string{"sh", "-c", step.Run.Command}, env))
		case step.Open != nil || step.Headless != nil:
			errs.Add(step.Pos, checkLaunch(spec, profile, step, env))
		}
	}
	return errs.Err()
}

// checkLaunch checks the command that starts the client, as the profile's templates make it.
func checkLaunch(spec *plans.Spec, profile *clients.Profile, step *plans.Step, env []string) error {
	launcher := stage.New(stage.Config{Spec: spec, Profile: profile})
	// The plan's own checks report a mode or a step that the profile lacks.
	if step.Headless != nil {
		command, _ := launcher.Headless(strings.TrimRight(*step.Headless, "\r\n"))
		if len(command.Input) > maxInput {
			return fmt.Errorf("the headless prompt has %d bytes, and the limit is %d; put the text in a file", len(command.Input), maxInput)
		}
		return checkCommand("the argument that holds the headless prompt", command.Args, slices.Concat(command.Env, env))
	}
	command, _ := launcher.Client(step.Open.Args...)
	return checkCommand("an argument of the client", command.Args, slices.Concat(command.Env, env))
}

func checkCommand(what string, args, env []string) error {
	total := 0
	for _, arg := range args {
		if err := checkArgument(what, arg); err != nil {
			return err
		}
		total += len(arg) + argumentOverhead
	}
	for _, variable := range env {
		name, _, _ := strings.Cut(variable, "=")
		if err := checkArgument("the variable "+name, variable); err != nil {
			return err
		}
		total += len(variable) + argumentOverhead
	}
	if total > maxArguments {
		return fmt.Errorf("the arguments and variables take %d bytes together, and a program gets at most %d; put the text in a file", total, maxArguments)
	}
	return nil
}

func checkArgument(what, text string) error {
	switch {
	case len(text) > maxArgument:
		return fmt.Errorf("%s has %d bytes, and Linux passes at most %d to a program; put the text in a file", what, len(text), maxArgument)
	case strings.ContainsRune(text, 0):
		return fmt.Errorf("%s holds a NUL character, which Linux cannot pass to a program; remove it", what)
	}
	return nil
}
