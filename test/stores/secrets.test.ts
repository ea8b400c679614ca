import { describe, expect, test } from "vitest";
import { readAwsSecret } from "../../src/stores/credentials/aws.ts";
import { readAzureSecret } from "../../src/stores/credentials/azure.ts";

const files = (entries) => Object.fromEntries(Object.entries(entries).map(([key, text]) => [key, Buffer.from(text)]));
const aws = (entries) => readAwsSecret('Secret "aws"', files(entries));
const azure = (entries) => readAzureSecret('Secret "abs"', files(entries));

const clean = "[default]\naws_access_key_id = AKID\naws_secret_access_key = s3/cr+et=\n";
const keys = { accessKeyId: "AKID", secretAccessKey: "s3/cr+et=" };

describe("AWS files", () => {
  test.each([
    ["as the AWS CLI writes them", clean],
    ["with CRLF", clean.replaceAll("\n", "\r\n")],
    ["with CR alone", clean.replaceAll("\n", "\r")],
    ["with a byte order mark", `\uFEFF${clean}`],
    ["in UTF-16, from PowerShell", Buffer.from(`\uFEFF${clean}`, "utf16le")],
    ["in big-endian UTF-16", Buffer.from(`\uFEFF${clean}`, "utf16le").swap16()],
    ["with no spaces and no last newline", clean.replaceAll(" = ", "=").trim()],
    ["indented, with trailing blanks", clean.replace(/^(.+)$/gm, "\t $1  ")],
    ["with no-break spaces", clean.replaceAll(" ", "\u00A0")],
    ["with comment lines", `# ours\n${clean}; aws_access_key_id = OLD\n  # aws_access_key_id = OLD`],
    ["with comments after values", clean.replaceAll("\n", " # note\n")],
    ["with quotes", clean.replace(/= (.*)/g, '= "$1"')],
    ["with colons", clean.replaceAll(" = ", ": ")],
    ["with keys in capitals", clean.replace(/^aws\w+/gm, (key) => key.toUpperCase())],
    ["with a profile prefix", clean.replace("default", "profile default")],
    ["among other profiles", `[a]\naws_access_key_id = A\n${clean}[b]\naws_access_key_id = B\n`],
    ["after an empty setting", clean.replace("]\n", "]\naws_session_token =\n")],
  ])("are read %s", (_, credentials) => {
    expect(aws({ credentials })).toEqual({ credentials: keys, pathStyle: false });
  });

  test("a # or ; inside a value is part of it", () => {
    expect(aws({ credentials: clean.replace("s3/cr", "a#b;c") }).credentials.secretAccessKey).toBe("a#b;c+et=");
    expect(aws({ credentials: clean.replace("s3/cr+et=", '"a #b"') }).credentials.secretAccessKey).toBe("a #b");
    expect(aws({ credentials: clean.replace("s3/cr", "a]#b") }).credentials.secretAccessKey).toBe("a]#b+et=");
  });

  test("a session token is kept", () => {
    expect(aws({ credentials: `${clean}aws_session_token = to/ken==` }).credentials.sessionToken).toBe("to/ken==");
  });

  test("config gives the region and the nested S3 settings", () => {
    const config = "[default]\ns3 =\n  addressing_style = path\n  endpoint_url = http://s:9000\nregion = eu-west-1";
    expect(aws({ credentials: clean, config })).toEqual({
      credentials: keys,
      region: "eu-west-1",
      endpoint: "http://s:9000",
      pathStyle: true,
    });
  });

  test("keys may be in config, and those in credentials win together with their own token", () => {
    expect(aws({ config: clean }).credentials).toEqual(keys);
    const config = `${clean.replace("AKID", "OTHER")}aws_session_token = other`;
    expect(aws({ config, credentials: clean }).credentials).toEqual(keys);
  });

  test.each([
    [{ accessKey: "a", secretKey: "b" }, 'Secret "aws" has no key "credentials"; it has accessKey, secretKey'],
    [
      { credentials: clean.replace("default", "prod") },
      "no aws_access_key_id under [default]; its other profiles (prod)",
    ],
    [{ credentials: "[default]\naws_access_key_id = AKID" }, "no aws_secret_access_key"],
    [{ config: "[default]\ncredential_process = /bin/true" }, "sets credential_process, which is never followed"],
    [{ credentials: clean, config: "[default]\nrole_arn = arn:aws:iam::1:role/x" }, "sets role_arn"],
    [{ credentials: clean, config: "[default]\nregion = example.com/" }, "has a region that is not a name"],
  ])("%j is refused with the cause", (entries, message) => {
    expect(() => aws(entries)).toThrow(message);
  });
});

describe("an Azure Secret", () => {
  const account = { "storage-account": "team\r\n", "storage-key": "\uFEFFa2V5\n" };

  test("gives the public cloud by default, whatever the line endings", () => {
    expect(azure(account)).toEqual({
      endpoint: "https://team.blob.core.windows.net",
      credentials: { account: "team", key: "a2V5" },
    });
  });

  test.each([
    ["AzureChinaCloud", "https://team.blob.core.chinacloudapi.cn"],
    ["AZUREUSGOVERNMENTCLOUD\n", "https://team.blob.core.usgovcloudapi.net"],
  ])("follows cloud %j", (cloud, endpoint) => {
    expect(azure({ ...account, cloud }).endpoint).toBe(endpoint);
  });

  const blob = "https://team.blob.core.windows.net";
  const [byKey, bySas] = [{ account: "team", key: "a2V5==" }, { sas: "sv=1&sig=x%2B" }];
  test.each([
    [
      "connection-string",
      "DefaultEndpointsProtocol=https;AccountName=team;AccountKey=a2V5==;EndpointSuffix=core.windows.net",
      byKey,
    ],
    ["storage-key", '\uFEFF"AccountName=team;AccountKey=a2V5=="\r\n', byKey],
    [
      "connection-string",
      `BlobEndpoint=${blob}/;QueueEndpoint=https://q/;\r\nSharedAccessSignature=sv=1&sig=x%2B`,
      bySas,
    ],
    ["sas-token", `BlobEndpoint=${blob}/;SharedAccessSignature=sv=1&sig=x%2B`, bySas],
    ["sas-token", `${blob}/container?sv=1&sig=x%2B`, bySas],
  ])("needs only a %s of %j, as the portal gives it", (name, text, credentials) => {
    expect(azure({ [name]: text })).toEqual({ endpoint: blob, credentials });
  });

  test.each(["sv=1&sig=x%2B", "?sv=1&sig=x%2B\n", "https://team.example/c?sv=1&sig=x%2B"])(
    "takes the SAS %j",
    (sas) => {
      expect(azure({ "storage-account": "team", "sas-token": sas }).credentials).toEqual({ sas: "sv=1&sig=x%2B" });
    },
  );

  test.each([
    [{ account: "team" }, 'has no key "storage-account" or "connection-string"; it has account'],
    [{ "storage-account": "team" }, 'has no key "storage-key", "sas-token" or "connection-string"'],
    [{ ...account, "storage-account": "example.com/" }, "small letters and digits"],
    [{ ...account, cloud: "Mars" }, "use one of AzurePublicCloud"],
  ])("%j is refused with the cause", (entries, message) => {
    expect(() => azure(entries)).toThrow(message);
  });
});
