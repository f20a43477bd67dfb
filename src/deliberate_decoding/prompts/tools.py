"""How to call tools, and whether a request is for one."""

IS_FOR_A_TOOL = """\
An assistant has these tools:
{tools}

A user writes to it: "{request}"

Is the user asking for something that one of these tools does, or asking about the tools? Reply Yes or No."""

HOW_TO_CALL = """\
You can call these functions:
{functions}

When one of them is needed for the request, reply with its call alone, in this form:
{form}
Its result then comes in a <tool_response>. When none is needed, or you have the result, answer in words."""
