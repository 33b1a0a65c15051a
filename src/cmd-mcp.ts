import type { Readable, Writable } from 'node:stream';
import { McpServer } from '@modelcontextprotocol/server';
import { serveStdio, StdioServerTransport } from '@modelcontextprotocol/server/stdio';
import { EXIT, type ExitCode } from './errors.js';
import { handoffTool, listTool, searchTool } from './mcp-chats.js';
import { blameTool, logTool } from './mcp-history.js';
import { readTool } from './mcp-read.js';
import { RECORD_NOTICE } from './mcp-tool.js';
import { VERSION } from './package-info.js';
import type { Session } from './session.js';

const TOOLS = [searchTool, readTool, blameTool, logTool, listTool, handoffTool];

function createServer(session: Session): McpServer {
  const instructions = `This project's archived Cursor chats. ${RECORD_NOTICE}`;
  const server = new McpServer({ name: 'cam', version: VERSION }, { instructions });
  for (const register of TOOLS) register(server, session);
  return server;
}

/** Serves until the client closes stdin. */
export function mcp(session: Session): ExitCode {
  const { stdin, stdout } = session.env;
  serveStdio(() => createServer(session), {
    transport: new StdioServerTransport(stdin as Readable, stdout as Writable),
  });
  return EXIT.done;
}
