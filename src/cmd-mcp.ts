import type { Readable, Writable } from 'node:stream';
import { EXIT, type ExitCode } from './errors.js';
import { RECORD_NOTICE } from './mcp-tool.js';
import { blameTool, handoffTool, listTool, logTool, readTool, reviewTool, searchTool } from './mcp-tools.js';
import { VERSION } from './package-info.js';
import type { Session } from './session.js';

const MCP_TOOLS = [searchTool, readTool, blameTool, logTool, reviewTool, listTool, handoffTool];

/** Serves until the client closes stdin. */
export async function mcp(session: Session): Promise<ExitCode> {
  const { McpServer } = await import('@modelcontextprotocol/server');
  const { serveStdio, StdioServerTransport } = await import('@modelcontextprotocol/server/stdio');
  const createServer = (): InstanceType<typeof McpServer> => {
    const instructions = `This project's archived Cursor chats. ${RECORD_NOTICE}`;
    const server = new McpServer({ name: 'cam', version: VERSION }, { instructions });
    for (const register of MCP_TOOLS) register(server, session);
    return server;
  };
  const { stdin, stdout } = session.env;
  serveStdio(createServer, {
    transport: new StdioServerTransport(stdin as Readable, stdout as Writable),
  });
  return EXIT.done;
}
