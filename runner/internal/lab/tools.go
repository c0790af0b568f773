package lab

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"termarium/plans"
)

// firstModern is the first version of the protocol that has no initialize.
const firstModern = "2026-07-28"

// buildSDK registers every tool name once, before any session exists. The SDK announces each later registration, so a
// change goes through the list and the calls instead.
func (s *server) buildSDK() {
	versions := slices.DeleteFunc(mcp.SupportedProtocolVersions(), func(v string) bool {
		return s.plan.Era == "legacy" && v >= firstModern || s.plan.Era == "modern" && v < firstModern
	})
	info := &mcp.Implementation{Name: s.name, Version: "1.0.0"}
	capabilities := &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{ListChanged: true}}
	s.sdk = mcp.NewServer(info, &mcp.ServerOptions{Capabilities: capabilities, SupportedProtocolVersions: versions})
	for _, revision := range s.plan.Revisions {
		for _, tool := range revision.Value {
			s.sdk.AddTool(&mcp.Tool{Name: tool.Name, InputSchema: json.RawMessage(`{"type":"object"}`)}, s.call)
		}
	}
	s.sdk.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		s.send = next
		return next
	})
	s.sdk.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			result, err := next(ctx, method, req)
			if params, ok := req.GetParams().(*mcp.InitializeParams); ok && params != nil {
				return s.initialize(req.GetSession().(*mcp.ServerSession), params.ProtocolVersion, versions,
					&mcp.InitializeResult{Capabilities: capabilities, ServerInfo: info})
			}
			if list, ok := result.(*mcp.ListToolsResult); ok && err == nil {
				list.Tools, list.NextCursor = listOf(s.tools()), ""
			}
			return result, err
		}
	})
}

// initialize answers also after server/discover, where the SDK would not: a client whose probe timed out falls back.
func (s *server) initialize(session *mcp.ServerSession, asked string, versions []string, result *mcp.InitializeResult) (mcp.Result, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.legacy[session] = true
	for _, v := range versions { // newest first
		if v < firstModern && (v == asked || result.ProtocolVersion == "") {
			result.ProtocolVersion = v
		}
	}
	return result, nil
}

func (s *server) tools() []plans.Tool {
	tools, _ := s.plan.Revisions.Get(s.current())
	return tools
}

func listOf(tools []plans.Tool) []*mcp.Tool {
	list := []*mcp.Tool{}
	for _, t := range tools {
		tool := &mcp.Tool{Name: t.Name, Title: t.Title, Description: t.Description, InputSchema: t.Schema}
		if h := t.Annotations; h != nil {
			tool.Annotations = &mcp.ToolAnnotations{
				ReadOnlyHint: h.ReadOnly, IdempotentHint: h.Idempotent, DestructiveHint: h.Destructive, OpenWorldHint: h.OpenWorld,
			}
		}
		list = append(list, tool)
	}
	return list
}

func (s *server) call(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	tools := s.tools()
	i := slices.IndexFunc(tools, func(t plans.Tool) bool { return t.Name == req.Params.Name })
	if i < 0 {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("unknown tool %q", req.Params.Name)}
	}
	text, failed := tools[i].Result, tools[i].Fails
	if err := checkArguments(tools[i], req.Params.Arguments); err != nil {
		text, failed = "invalid arguments: "+err.Error(), true
	}
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}, IsError: failed}, nil
}

func checkArguments(tool plans.Tool, data json.RawMessage) error {
	schema, err := tool.Arguments()
	if err != nil {
		return err
	}
	arguments := map[string]any{}
	if len(data) > 0 && string(data) != "null" {
		if err := json.Unmarshal(data, &arguments); err != nil {
			return err
		}
	}
	return schema.Validate(arguments)
}
