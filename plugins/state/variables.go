package main

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/agenthost/agenthost/pluginapi"
)

func variablesAt(hook pluginapi.Hook) ([]string, error) {
	switch hook {
	case pluginapi.BeforeInvocation:
		return []string{"$text"}, nil
	case pluginapi.MessageAdded:
		return []string{"$text", "$role"}, nil
	case pluginapi.BeforeModel, pluginapi.ContextOverflow:
		return []string{"$request"}, nil
	case pluginapi.AfterModel, pluginapi.AfterInvocation:
		return []string{"$text", "$usage", "$stop_reason", "$error"}, nil
	case pluginapi.BeforeTool:
		return []string{"$tool", "$input"}, nil
	case pluginapi.AfterTool:
		return []string{"$tool", "$input", "$text", "$is_error"}, nil
	}
	return nil, fmt.Errorf("a rule cannot run at %q; its hook is one of before_invocation, after_invocation, "+
		"before_model, after_model, before_tool, after_tool, message_added, context_overflow", hook)
}

func valueOf(c *pluginapi.Call, variable string) (any, error) {
	switch variable {
	case "$text":
		if c.Result != nil {
			return c.Text(c.Result.Content)
		} else if c.Message != nil {
			return c.Text(c.Message.Content)
		}
		return "", nil // the model call or the turn failed
	case "$role":
		return string(c.Message.Role), nil
	case "$request":
		return plain(c.Request)
	case "$usage":
		return plain(c.Usage)
	case "$stop_reason":
		return string(c.StopReason), nil
	case "$tool":
		return c.Tool.Name, nil
	case "$input":
		return plain(c.Tool.Input)
	case "$is_error":
		return c.Result.IsError, nil
	case "$error":
		if c.Error != "" {
			return c.Error, nil
		}
	}
	return nil, nil
}

// plain gives a value the types that jq works on. Numbers keep all their digits.
func plain(value any) (result any, err error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	err = decoder.Decode(&result)
	return result, err
}
