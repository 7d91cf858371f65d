package io.nodepools.aws.eks;

/** The operating system of a group's nodes. Prints in eksctl's spelling. */
public enum AmiFamily {
  /** Amazon Linux 2023, the default. */
  AMAZON_LINUX_2023("AmazonLinux2023"),
  /** Amazon Linux 2, which has images up to Kubernetes 1.32. */
  AMAZON_LINUX_2("AmazonLinux2"),
  /** Bottlerocket. */
  BOTTLEROCKET("Bottlerocket"),
  /** Bottlerocket with FIPS cryptography. */
  BOTTLEROCKET_FIPS("BottlerocketFips"),
  /** Windows Server 2019 Core. */
  WINDOWS_2019_CORE("WindowsServer2019CoreContainer"),
  /** Windows Server 2019 with the desktop. */
  WINDOWS_2019_FULL("WindowsServer2019FullContainer"),
  /** Windows Server 2022 Core. */
  WINDOWS_2022_CORE("WindowsServer2022CoreContainer"),
  /** Windows Server 2022 with the desktop. */
  WINDOWS_2022_FULL("WindowsServer2022FullContainer"),
  /** Windows Server 2025 Core. */
  WINDOWS_2025_CORE("WindowsServer2025CoreContainer"),
  /** Windows Server 2025 with the desktop. */
  WINDOWS_2025_FULL("WindowsServer2025FullContainer"),
  /** Ubuntu 20.04. */
  UBUNTU_2004("Ubuntu2004"),
  /** Ubuntu 22.04. */
  UBUNTU_2204("Ubuntu2204"),
  /** Ubuntu 24.04. */
  UBUNTU_2404("Ubuntu2404"),
  /** Ubuntu 26.04. */
  UBUNTU_2604("Ubuntu2604"),
  /** Ubuntu Pro 20.04. */
  UBUNTU_PRO_2004("UbuntuPro2004"),
  /** Ubuntu Pro 22.04. */
  UBUNTU_PRO_2204("UbuntuPro2204"),
  /** Ubuntu Pro 24.04. */
  UBUNTU_PRO_2404("UbuntuPro2404"),
  /** Ubuntu Pro 26.04. */
  UBUNTU_PRO_2604("UbuntuPro2604");

  private final String spelling;

  AmiFamily(String spelling) {
    this.spelling = spelling;
  }

  /** Whether this is a Windows family. */
  public boolean isWindows() {
    return spelling.startsWith("Windows");
  }

  /** Whether this is a Bottlerocket family. */
  public boolean isBottlerocket() {
    return spelling.startsWith("Bottlerocket");
  }

  /** Whether this is an Ubuntu family. */
  public boolean isUbuntu() {
    return spelling.startsWith("Ubuntu");
  }

  @Override
  public String toString() {
    return spelling;
  }
}
