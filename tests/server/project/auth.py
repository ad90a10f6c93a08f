from langgraph_sdk import Auth

auth = Auth()


@auth.authenticate
async def authenticate(authorization: str | None):
    if authorization != "Bearer open-sesame-1234":
        raise Auth.exceptions.HTTPException(status_code=401, detail=f"Not known: {authorization}")
    return {"identity": "ada"}
