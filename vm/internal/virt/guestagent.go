package virt

import (
	"context"
	"encoding/json"
	"time"

	"github.com/digitalocean/go-libvirt"
)

// GuestAgentChannel is the virtio channel of qemu-guest-agent.
const GuestAgentChannel = "org.qemu.guest_agent.0"

// askGuestAgent sends a command to qemu-guest-agent. It is never cancelled, since that would cost the connection.
func (d Domain) askGuestAgent(ctx context.Context, command string, arguments, result any) error {
	const seconds = 10
	request, err := json.Marshal(struct {
		Execute   string `json:"execute"`
		Arguments any    `json:"arguments,omitempty"`
	}{command, arguments})
	if err != nil {
		return err
	}
	return d.do(context.WithoutCancel(ctx), "asking qemu-guest-agent in", callTimeout, func(l *libvirt.Libvirt, dom libvirt.Domain) error {
		reply, err := l.QEMUDomainAgentCommand(dom, string(request), seconds, 0)
		if err != nil || len(reply) == 0 {
			return err
		}
		return json.Unmarshal([]byte(reply[0]), &struct{ Return any }{result})
	})
}

// AwaitGuestAgent waits until qemu-guest-agent answers.
func (d Domain) AwaitGuestAgent(ctx context.Context) error {
	for ctx.Err() == nil && d.askGuestAgent(ctx, "guest-ping", nil, nil) != nil {
		time.Sleep(time.Second)
	}
	return context.Cause(ctx)
}

// Exec is how a script that qemu-guest-agent ran has ended.
type Exec struct {
	Exited bool   `json:"exited"`
	Status int    `json:"exitcode"`
	Stdout []byte `json:"out-data"`
	Stderr []byte `json:"err-data"`
}

// GuestExec runs a shell script as root, through qemu-guest-agent, and waits for its end.
func (d Domain) GuestExec(ctx context.Context, script string) (Exec, error) {
	var process struct {
		PID int `json:"pid"`
	}
	var exec Exec
	err := d.askGuestAgent(ctx, "guest-exec", struct {
		Path    string   `json:"path"`
		Args    []string `json:"arg"`
		Capture bool     `json:"capture-output"`
	}{"/bin/sh", []string{"-c", script}, true}, &process)
	for err == nil && !exec.Exited {
		time.Sleep(100 * time.Millisecond)
		if err = context.Cause(ctx); err == nil {
			err = d.askGuestAgent(ctx, "guest-exec-status", process, &exec)
		}
	}
	return exec, err
}
